"""Accuracy, MAP, calibration, F and NMI. Arrays in, numbers out."""
