# How one team's runs depart from the estimates, before any is seen; see docs/learning.md.
# Spreads are standard deviations of logs. `./dev fit prior` rewrites what is marked as fitted.
prior:
  kind_share: 0.72 # fitted
  step_spread: 0.049 # fitted
  layout_spread: 0.095 # fitted
  repeat_spread: 0.016 # fitted
  range_width: 1.5 # fitted
  # No team measured enough on two accelerators, or on a known fault, so these are judgements.
  carried_share: 0.5
  fault_spread: 1.5 # a faulty part is a few times slower
  fault_odds: 0.1
  # Together, the left-out error of the peak of the tensors; and that of a reserved peak.
  peak_spread: 0.1
  layout_peak_spread: 0.06
  reserved_spread: 0.12
  distances:
    accelerator: 0.75 # fitted
    model: 0.064 # fitted
    width: 0.12 # fitted
    precision: 0.32 # fitted
    features: 0.18 # fitted
    scale: 0.031 # fitted
    degree: 0.23 # fitted
    micro_batch: 0.075 # fitted
    option: 0.073 # fitted
    dispatcher: 0.48 # fitted
