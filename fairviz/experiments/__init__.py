"""Many runs at once: sweeps, Pareto fronts and saved analyses."""
