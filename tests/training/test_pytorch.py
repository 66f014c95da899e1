"""PyTorch models. These tests are slow ones, so that `make test` needs no PyTorch."""

import copy
import json
from pathlib import Path

import jsonschema
import networkx as nx
import numpy as np
import pytest
from sklearn.datasets import load_digits
from typer.testing import CliRunner

import emulator
from emulator.cli.main import app
from emulator.learning.baselines import trained_alone
from emulator.learning.model import Model
from emulator.learning.shard import Shard
from emulator.planning.plan import plan
from emulator.scenario.yaml_files import read_yaml
from tests.training import study

pytestmark = pytest.mark.slow
KINDS = ["d-psgd", "gradient-tracking", "sgp", "fedavg", "all-reduce", "gossip-learning", "ad-psgd"]


@pytest.fixture(autouse=True)
def torch():
    return pytest.importorskip("torch")


def scenario(name, protocol=None, model=None, **sections):
    model = {"name": f"torch_nets:{name}", "batch": 8} | (model or {})
    sections = {"data": {"name": "digits"}, "model": model} | sections
    protocol = protocol or {"kind": "d-psgd", "rounds": 6}
    return study.scenario(protocol, folder=Path(__file__).parent, **sections)


@pytest.mark.parametrize(
    ("name", "parameters", "optimizer"),
    [
        ("mlp", {}, {"name": "SGD", "lr": 0.3}),
        ("mlp", {}, {"name": "SGD", "lr": 0.1, "momentum": 0.9, "weight_decay": 0.01}),
        ("mlp", {}, {"name": "Adam", "lr": 0.01, "betas": [0.8, 0.9], "eps": 1e-4}),
        ("recurring", {}, {"name": "SGD", "lr": 0.1}),
        ("mlp", {}, {"name": "Adafactor", "lr": 0.01}),
        ("mlp", {}, {"name": "LBFGS", "lr": 0.1, "max_iter": 2}),
        ("Regularized", {"dropout": 0}, {"name": "SGD", "lr": 0.1}),
        ("Regularized", {"dropout": 0}, {"name": "RMSprop", "lr": 0.01, "eps": 0.01}),
    ],
)
def test_d_psgd_is_a_plain_loop_over_modules(torch, name, parameters, optimizer):
    given = scenario(name, model={"batch": 1000, "parameters": parameters, "optimizer": optimizer})
    task, settings = plan(given).task, dict(optimizer)
    modules = [copy.deepcopy(task.model.load(task.model.initial_weights)).train() for _ in range(7)]
    kind = getattr(torch.optim, settings.pop("name"))
    optimizers = [kind(module.parameters(), **settings) for module in modules]
    tensors = [[*m.parameters(), *filter(torch.is_floating_point, m.buffers())] for m in modules]
    for _ in range(6):
        for module, step, held in zip(modules, optimizers, task.data.partition.train, strict=True):
            rows = task.data.dataset.train.take(held)

            def closure(module=module, rows=rows):
                module.zero_grad()
                images = torch.tensor(rows.features).float().view(-1, 1, 8, 8)
                loss = torch.nn.functional.cross_entropy(module(images), torch.tensor(rows.labels))
                loss.backward()
                return loss

            step.step(closure)
        trained = torch.stack([torch.nn.utils.parameters_to_vector(each) for each in tensors])
        mixed = torch.tensor(study.W).float() @ trained.detach()
        for row, own in zip(mixed, tensors, strict=True):
            torch.nn.utils.vector_to_parameters(row.clone(), own)
    result = emulator.run(given)
    assert result.models.dtype == np.float32
    np.testing.assert_allclose(result.models, mixed.numpy(), atol=2e-4)
    assert result.summary["traffic"]["bytes"] == 6 * 18 * 4 * mixed.shape[1]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("name", "tolerance"), [("Regularized", 0), ("mlp", 1e-5)])
def test_ray_gives_the_results_of_sim(session, kind, name, tolerance):
    extent = {"duration": "0.1s"} if kind in KINDS[-2:] else {"rounds": 8}
    data = {"name": "digits", "partition": {"kind": "dirichlet", "alpha": 0.1}}
    given = scenario(
        name,
        {"kind": kind, **extent},
        data=data,
        faults=[{"kind": "byzantine", "nodes": [2], "at": "6 rounds"}],
    )
    simulated = emulator.run(given)
    real = session.run(given.changed({"runtime": {"actors": 3, "speed": 0.2}}))
    np.testing.assert_allclose(real.models, simulated.models, rtol=0, atol=tolerance)
    assert real.summary["traffic"]["bytes"] == simulated.summary["traffic"]["bytes"]
    losses = (each.tables["learning"]["loss"] for each in (real, simulated))
    np.testing.assert_allclose(*losses, rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    ("name", "batched"),
    [("mlp", True), ("normalized", False), ("Scaled", False), ("Checking", False)],
)
def test_nodes_with_few_rows_train_and_score_together_as_they_do_alone(name, batched):
    task = plan(scenario(name, model={"local_steps": 3})).task
    model, dataset = task.model, task.data.dataset
    held = np.split(np.arange(30), [1, 4, 11])
    shards = [Shard.gather(dataset.train, held, nodes) for nodes in (range(4), *np.c_[:4])]
    together, *alone = (trained_alone(model, shard, 2) for shard in shards)
    assert model.batches == batched
    np.testing.assert_allclose(together, np.vstack(alone), atol=1e-6)
    one_by_one = Model.score(model, together, dataset.test)
    np.testing.assert_allclose(model.score(together, dataset.test), one_by_one, atol=1e-6)


def test_dropout_differs_by_node_and_seed_and_leaves_the_users_generator_alone(torch):
    rows = {"features": np.ones((20, 8, 8)), "labels": np.arange(20) % 2, "scale": "none"}
    given = scenario("Regularized", data=rows, network=nx.empty_graph(1), model={"batch": 100})
    model, state = plan(given).task.model, torch.get_rng_state()

    def trained(node):
        weights = model.initial_weights.copy()
        same = plan(given).task.data.dataset.train.take(slice(1))
        model.descent(Shard.of_one(same, node))(weights, np.zeros(1, int))
        return weights

    assert np.array_equal(trained(3), trained(3))
    assert not np.allclose(trained(3), trained(4))
    assert torch.equal(state, torch.get_rng_state())


def test_batchnorm_is_scored_with_its_statistics_and_classifies_from_the_folder(
    tmp_path, monkeypatch
):
    given = scenario("Regularized", {"kind": "d-psgd", "rounds": 80}, evaluate={})
    result, digits = emulator.run(given, tmp_path), load_digits()
    assert result.measured["accuracy"] > 0.88
    assert result.summary["baselines"]["centralized"]["accuracy"] > 0.88
    monkeypatch.chdir(tmp_path.parent)
    answers = emulator.open(tmp_path.name).classify(digits.images)
    assert np.mean(answers == digits.target.astype(str)) > 0.88


def test_a_replaced_buffer_is_kept_and_a_frozen_parameter_is_not_sent():
    result = emulator.run(scenario("Counting"))
    assert result.models.shape == (7, 641)
    assert result.models[:, -1] == pytest.approx(6)


def test_random_k_is_stable_for_batchnorm_under_fedavg():
    protocol = {"kind": "fedavg", "rounds": 100, "compression": {"kind": "random-k", "share": "5%"}}
    assert emulator.run(scenario("Regularized", protocol)).measured["accuracy"] > 0.8


def test_one_score_is_enough_for_two_classes():
    given = scenario("logistic", {"kind": "fedavg", "rounds": 40}, data={"name": "breast_cancer"})
    assert emulator.run(given).measured["accuracy"] > 0.9


@pytest.mark.parametrize("name", ["digits", "loaders"])
def test_a_pytorch_data_set_keeps_its_shape_split_and_scale(name):
    summary = emulator.inspect(scenario("Regularized", data={"name": f"torch_nets:{name}"}))
    assert summary["model"]["input_shape"] == [1, 8, 8]
    assert (summary["data"]["train_rows"], summary["data"]["test_rows"]) == (1500, 297)
    assert not summary["notes"]


@pytest.mark.parametrize("protocol", ["pairwise", "d-psgd", "floating-gossip"])
def test_moving_nodes_carry_pytorch_models(protocol):
    network = {"kind": "mobility", "nodes": 10, "side": "25m"}
    keys = (
        {"warmup": "20s", "duration": "1000s", "observation_rate": "1/s"}
        if "float" in protocol
        else {}
    )
    model = {"optimizer": {"lr": 0.3}, "batch": 32, "local_steps": 2}
    result = emulator.run(
        scenario("mlp", {"kind": protocol, **keys}, model, network=network, evaluate=None)
    )
    assert result.models.dtype == np.float32
    assert result.measured["accuracy"] > 0.5


@pytest.mark.parametrize(
    ("name", "model", "message"),
    [
        ("logistic", {}, r"(?s)shape \(1, 8, 8\):.*cannot be multiplied.*nn.Flatten"),
        ("narrow", {}, r"must give 10 scores a row.*\(2, 3\)"),
        ("chances", {}, "remove its last Softmax"),
        ("nothing", {}, "must return a torch.nn.Module, not NoneType"),
        ("vast", {}, "a Linear's weight would take"),
        ("mlp", {"parameters": {"width": 3}}, "(?s)model.parameters alone.*width"),
        ("mlp", {"optimizer": "Adan"}, "torch.optim has no Adan; use one of .*Adam"),
        ("mlp", {"optimizer": {"lr": -1}}, "model.optimizer: Invalid learning rate"),
        ("mlp", {"optimizer": {"rate": 1}}, "model.optimizer: .*'rate'"),
    ],
)
def test_mistakes_show_before_the_run(name, model, message):
    with pytest.raises(emulator.InputError, match=message):
        emulator.inspect(scenario(name, model=model))


@pytest.mark.parametrize("name", ["mlp", "unaligned"])
def test_a_gpu_is_used_or_found_missing(torch, name):
    given = scenario(name, model={"device": "cuda"})
    if not torch.cuda.is_available():
        with pytest.raises(emulator.InputError, match="finds no GPU"):
            emulator.inspect(given)
        return
    models = emulator.run(given).models
    np.testing.assert_array_equal(models, emulator.run(given).models)
    # On a GPU, PyTorch convolves with ten bits of mantissa.
    np.testing.assert_allclose(models, emulator.run(scenario(name)).models, atol=2e-3)


def test_ctrl_c_keeps_large_models_of_a_sampled_round(session):
    class Impatient(emulator.results.measurement.Observer):
        def advance(self, step, error, speed):
            if step >= 3:
                raise KeyboardInterrupt

    model = {"parameters": {"hidden": 60_000}}
    given = scenario("mlp", {"kind": "d-psgd", "rounds": 40}, model, runtime={"actors": 2})
    with pytest.raises(KeyboardInterrupt) as caught:
        emulator.run(given, session=session, observer=Impatient())
    kept = caught.value.result
    shorter = given.changed(
        {"protocol.rounds": kept.measured["rounds"], "runtime": {"backend": "sim"}}
    )
    assert np.array_equal(kept.models, emulator.run(shorter).models)


def test_the_starter_fits_the_schema_and_reaches_its_target(tmp_path):
    path = tmp_path / "mine.yaml"
    assert CliRunner().invoke(app, ["init", "pytorch", str(path)]).exit_code == 0
    jsonschema.validate(read_yaml(path), json.loads(next(tmp_path.glob("*.json")).read_text()))
    assert emulator.run(emulator.load(path, {"runtime.backend": "sim"})).measured[
        "time_to_target_s"
    ]
