"""Lapses of attention, from 3-grams of fixations (Ishii and Nakano 2008)."""
