"""The plain values that the controller and the hosts exchange. This package imports no other."""
