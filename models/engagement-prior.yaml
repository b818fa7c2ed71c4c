# A prior, not a fitted model: no openly licensed engagement labels are known. Fit your own with
# `engaged train engagement`; with `--prior shipped`, fifty labelled turns already adjust this one.
format: 1
name: prior
fitted: false
provenance:
  phi: >-
    Written to match the description of four characters in section VI E of Inoue, Lala, Takanashi
    and Kawahara 2018. The numbers are not that paper's. No behavior ever lowers a probability.
  theta: guide and counselor are from section VI F of that paper; default is their mean.
  pattern_frequencies: >-
    Counted in 4,384 listener turns of the AMI Meeting Corpus (Carletta et al. 2005, CC BY 4.0),
    where gaze means looking at the speaker for at least half of the turn.
behaviors: {gaze.radius_m: 0.3, gaze.sustained_s: 10, gaze.bridge_s: 0.5, nod.min_s: 0.3}
theta:
  default: [0.1075, 0.345, 0.0735, 0.474]
  guide: [0.147, 0.226, 0.038, 0.589]
  counselor: [0.068, 0.464, 0.109, 0.359]
phi:
  #  none  B     L     BL    N     BN    LN    BLN   G     BG    LG    BLG   NG    BNG   LNG   BLNG
  # Also sees engagement in things other than these four behaviors.
  - [0.55, 0.60, 0.72, 0.76, 0.60, 0.66, 0.78, 0.82, 0.70, 0.75, 0.86, 0.89, 0.76, 0.82, 0.91, 0.95]
  # Two hard to convince: for one a backchannel counts beside laughter, for the other beside gaze.
  - [0.04, 0.12, 0.45, 0.64, 0.12, 0.25, 0.56, 0.72, 0.48, 0.54, 0.84, 0.90, 0.60, 0.65, 0.89, 0.95]
  - [0.04, 0.12, 0.45, 0.48, 0.12, 0.25, 0.56, 0.62, 0.48, 0.72, 0.84, 0.88, 0.60, 0.84, 0.89, 0.95]
  # Convinced by any response, but not by a stare.
  - [0.06, 0.55, 0.82, 0.87, 0.55, 0.68, 0.87, 0.91, 0.30, 0.78, 0.92, 0.95, 0.78, 0.87, 0.95, 0.98]
pattern_frequencies:
  [0.4309, 0.0524, 0.0904, 0.0239, 0.0646, 0.0301, 0.0182, 0.0092,
   0.1430, 0.0283, 0.0273, 0.0057, 0.0381, 0.0251, 0.0071, 0.0057]
