# Written by `meshplan calibrate`. What is not given here is as in the base.
# Fitted to 1 measured step time: mean error 29.1% before, 0.0% after.
base: dgx-h100
accelerator:
  kernels:
    sustained_clock: 0.5541 # was 0.819
