"""Motion for a robot that listens (Huang, Fukuda and Nishida 2019)."""
