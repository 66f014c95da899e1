"""How fast gossip-emu is: against its targets, against its peers, and as jobs grow."""
