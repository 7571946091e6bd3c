# DGX H100 in buildings of 8,192 GPUs, 2 km apart (illustrative)
# Within a building this is dgx-h100. No figures for links between buildings have been published:
# the building's size, the bandwidth and the distance are all illustrative.
name: h100-campus
base: dgx-h100
levels:
  - {name: spine, size: 32} # a building
  - {name: campus, kind: switch, bandwidth: 51.2 Tb/s per spine, distance: 2 km}
