"""Control: the Riccati equation, MPC, sampling MPC, and four ways to adapt."""
