"""What a node does. Nothing here knows of sockets, clocks, threads or Ray."""
