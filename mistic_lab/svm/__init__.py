"""The solver, a fitted machine, calibration and grid tuning."""
