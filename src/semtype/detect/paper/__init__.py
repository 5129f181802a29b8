"""The `paper` preset: the method of Brenner and Izquierdo (2011)."""
