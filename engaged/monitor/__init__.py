"""The pages: the live monitor, reports, and annotation."""
