"""PANDA, LIONESS, the network store and targeting."""
