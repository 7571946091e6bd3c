# Written by `meshplan calibrate`. What is not given here is as in the base.
# Fitted to all_reduce on 4 ranks, 1.02 kB to 4.29 GB: median error 0.0%.
# Fitted to all_reduce on 16 (4 x 4) ranks, 1.02 kB to 4.29 GB: median error 0.0%.
base: dgx-h100
levels:
  - name: node
    links:
      ramp: 18.38 kB # was 7730 kB
      launch: 12.55 us # was 6.510 us
      efficiency: 0.2033 # was 0.869
      in_switch_efficiency: 0.3757 # was 0.695
      corrections: # [bytes, measured time / the time from the constants]
        all_reduce: [
          [1024, 1.014], [4096, 1.006], [16384, 0.9847], [65536, 0.9264],
          [262144, 0.8068], [1048576, 1.312], [4194304, 1.574], [16777216, 0.9152],
          [67108864, 0.9786], [268435456, 1.001], [1073741824, 1.009], [4294967296, 1.012]]
  - name: leaf
    links:
      ramp: 0.00 kB # was 198 kB
      launch: 58.10 us # was 10.000 us
      efficiency: 0.3588 # was 0.99
      tree_efficiency: 0.06332 # was 0.276
      corrections: # [bytes, measured time / the time from the constants]
        all_reduce: [
          [1024, 1.023], [4096, 1.018], [16384, 1], [65536, 0.9346],
          [262144, 0.7507], [1048576, 1.041], [4194304, 1.081], [16777216, 0.7671],
          [67108864, 0.9353], [268435456, 1], [1073741824, 1.019], [4294967296, 1.024]]
