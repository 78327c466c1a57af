"""What planners compute with: random numbers, the simulator, expectations and kernels."""
