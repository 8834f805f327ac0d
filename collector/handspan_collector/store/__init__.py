"""Raw records and the rows derived from them, behind one interface."""
