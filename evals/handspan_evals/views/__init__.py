"""Pure analyses that the dashboard, the command line and notebooks all draw from."""
