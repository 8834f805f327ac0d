"""One file for each page. They draw; they decide nothing."""
