import emulator

SIM = {"runtime.backend": "sim"}


def generated(generator, *args):
    return {"kind": "networkx", "generator": generator, "args": list(args)}


def two_communities(**changes):
    """Twelve nodes on two actors. Write `links__latency` for the key `links.latency`."""
    scenario = emulator.Scenario(
        seed=1,
        network={"kind": "sbm", "sizes": [5, 7], "p_in": 0.9, "p_out": 0.2},
        runtime={"actors": 2},
    )
    return scenario.changed({key.replace("__", "."): value for key, value in changes.items()})


def simulated(**changes):
    return emulator.run(two_communities(**changes).changed(SIM))
