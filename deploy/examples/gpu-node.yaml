# A node of your own design, which a kubelet plays. See docs/simulation.md.
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  labels: {topology.kubernetes.io/zone: zone-a, pool: gpu}
  annotations: {muster.sim/fake: "true"}
spec:
  taints:
    - {key: nvidia.com/gpu, effect: NoSchedule}
status:
  capacity: {cpu: "8", memory: 64Gi, nvidia.com/gpu: "2"}
