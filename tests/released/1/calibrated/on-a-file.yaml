# Written by `meshplan calibrate`. What is not given here is as in the base.
# 4 GPUs in a full mesh: 18 NVLinks each, taken as 25 GB/s a link, so 450 GB/s one-way.
# 2 NICs for 4 GPUs. The matrix gives no speed: at the base's 50 GB/s a NIC, each GPU has 25 GB/s.
base: @PWD@/examples/parts/our-cluster.yaml
host: {devices: 4}
levels:
  - name: node
    kind: mesh
    ports: null
    size: 4
    bandwidth: 450 GB/s # one-way, per device; was 450 GB/s
    links:
      in_switch_efficiency: 0 # was 0.695
  - name: leaf
    nics: 2
    bandwidth: 25 GB/s # one-way, per device; was 50 GB/s
    oversubscription: null
