"""The weekly review. `compute.review` makes it, and the report and the dashboard only draw it."""
