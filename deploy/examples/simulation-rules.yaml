# Rules that make a cluster less forgiving, without touching any other manifest. See docs/simulation.md.
apiVersion: muster.sim/v1
kind: SimulationRule
metadata:
  name: 10-realistic
spec:
  pods: {startDelay: 2s, stopDelay: 1s, probeDelays: true}
  services: {loadBalancerAddress: true}
---
apiVersion: muster.sim/v1
kind: SimulationRule
metadata:
  name: 20-slow-database
spec:
  match:
    images: ["*postgres:*"]
  pods: {startDelay: 30s}
---
apiVersion: muster.sim/v1
kind: SimulationRule
metadata:
  name: 30-flaky-workers
spec:
  match:
    labelSelector:
      matchLabels: {app: worker}
    percent: 20
    seed: 7
  pods: {runFor: 10s, exitCode: 1}
