# A prior, not a fitted table. Fit your own with `engaged train attention`.
# Each value is how often, in percent, a 3-gram of fixations comes with disengagement.
format: 1
fitted: false
provenance:
  published: >-
    The four `patterns` are from Ishii and Nakano 2008, and so is the `threshold`, which was one
    participant's. The pools AH F1 F1 and AH AH F1 are the means of those patterns.
  written: >-
    The other pools follow that paper's findings, not its numbers: 3-grams of the same constituents
    score alike, and those with the target (T) score low.
threshold: 69.1
least_threshold: 50
patterns: {F1-AH-F1: 82.1, AH-F1-F1: 81.8, AH-AH-F1: 75, F1-F1-AH: 72.2}
constituents:
  T T T: 10
  AB T T: 20
  AH T T: 20
  T T F1: 24
  AB AB T: 34
  AB AH T: 34
  AH AH T: 34
  AB T F1: 38
  AH T F1: 38
  T F1 F1: 42
  T F1 F2: 42
  AB AB AB: 55
  AB AB AH: 55
  AB AH AH: 55
  AH AH AH: 55
  AB AB F1: 72
  AB AH F1: 72
  AB F1 F1: 72
  AB F1 F2: 72
  AH F1 F2: 72
  F1 F1 F1: 72
  F1 F1 F2: 72
  F1 F2 F3: 72
  AH AH F1: 75
  AH F1 F1: 78.7
