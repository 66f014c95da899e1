# An inventory of four Raspberry Pis. Start with: gossip-emu testbed install deploy/pis.yaml
user: pi
devices:
  kitchen: kitchen.local
  hall: hall.local
  attic: attic.local
  garden: {address: garden.local, data: /srv/readings.csv}
