# AWS Trn2: 16 Trainium2 to an instance in a 4x4 torus, joined by EFA
# Sources: aws-neuron/aws-neuron-sdk (trn2-arch.rst), stas00/ml-engineering (network). The links'
# efficiencies are those of a TPU's, and the host's figures are illustrative.
name: trn2
accelerator: trainium2
software: generic
levels:
  - name: ici
    kind: torus
    bandwidth: 128 GB/s per link
    links: ici
    slices: {dimensions: 2, listed: [[1, 1], [2, 2], [2, 4], [4, 4]], wrap_side: 4}
  - {name: dcn, kind: switch, bandwidth: 200 Gb/s, links: efa} # grows to hold the job
host: {devices: 16, memory: 2 TiB, link: 32 GB/s}
