# A prior, not a fitted model. Fit your own with `engaged train hesitation`.
format: 1
fitted: false
provenance:
  written: >-
    To follow the findings of Chiba and Ito 2012, whose weights are not published: a quick answer
    is neutral; silence, fillers and a face turned away go with thinking; the perplexed keep facing
    the system.
unseen_head_deg: [4, 3, 2]
# Each state's log odds. `times` weighs wait_s, silence_s, filler_s and filled_pause_s; `head`
# weighs the degrees turned in yaw, pitch and roll at 15 points of the wait.
neutral: {bias: 2.6, times: [-1.3, 0, 0, 0]}
perplexed: {bias: 0, times: [0.15, 0, 0, 0]}
thinking:
  bias: -1.1
  times: [0, 0.1, 1.6, 1.2]
  head:
    - [0, 0, 0, 0.012, 0.012, 0.012, 0.012, 0.012, 0.012, 0.012, 0.012, 0.012, 0.012, 0.012, 0.012]
    - [0, 0, 0, 0.012, 0.012, 0.012, 0.012, 0.012, 0.012, 0.012, 0.012, 0.012, 0.012, 0.012, 0.012]
    - [0, 0, 0, 0.005, 0.005, 0.005, 0.005, 0.005, 0.005, 0.005, 0.005, 0.005, 0.005, 0.005, 0.005]
