# In the form of `kubectl get -A -o yaml`. It lacks its namespace, account, classes, volume and one definition.
apiVersion: v1
kind: List
metadata: {resourceVersion: ""}
items:
  - apiVersion: v1
    kind: Node
    metadata: {name: ip-10-0-1-7, uid: n1, resourceVersion: "11", creationTimestamp: "2025-06-01T00:00:00Z"}
    spec: {podCIDR: 10.244.0.0/24, providerID: "aws:///eu-west-1a/i-1"}
    status:
      capacity: {cpu: "4", memory: 16Gi, pods: "58"}
      allocatable: {cpu: 3920m, memory: 15Gi, pods: "58"}
      conditions: [{type: Ready, status: "True", lastHeartbeatTime: "2025-06-02T00:00:00Z"}]
  - apiVersion: v1
    kind: ResourceQuota
    metadata: {name: team, namespace: shop, uid: q1, resourceVersion: "12"}
    spec: {hard: {pods: "4"}}
    status: {hard: {pods: "4"}, used: {pods: "3"}}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      {name: uploads, namespace: shop, uid: c1, annotations: {pv.kubernetes.io/bind-completed: "yes"}}
    spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 5Gi}}, storageClassName: efs, volumeName: pvc-c1}
    status: {phase: Bound}
  - apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web
      namespace: shop
      uid: d1
      resourceVersion: "13"
      generation: 7
      annotations: {deployment.kubernetes.io/revision: "7"}
      managedFields: [{manager: helm, operation: Update, apiVersion: apps/v1, fieldsType: FieldsV1, fieldsV1: {"f:spec": {}}}]
    spec:
      replicas: 2
      selector: {matchLabels: {app: web}}
      template:
        metadata: {creationTimestamp: null, labels: {app: web}}
        spec: &web
          serviceAccountName: shopper
          priorityClassName: urgent
          runtimeClassName: gvisor
          containers: [{name: web, image: "web:1"}]
          volumes:
            - {name: uploads, persistentVolumeClaim: {claimName: uploads}}
            - {name: cache, persistentVolumeClaim: {claimName: cache}}
    status: {observedGeneration: 7, replicas: 2, availableReplicas: 2}
  - apiVersion: apps/v1
    kind: ReplicaSet
    metadata:
      name: web-5f7b
      namespace: shop
      uid: r1
      ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: d1, controller: true}]
    spec:
      replicas: 1
      selector: {matchLabels: {app: web, pod-template-hash: 5f7b}}
      template: {metadata: {labels: {app: web, pod-template-hash: 5f7b}}, spec: *web}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: web-6c9d-x2x4z
      namespace: shop
      uid: p1
      labels: {app: web, pod-template-hash: 6c9d}
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-6c9d, uid: r2, controller: true}]
    spec: *web
    status: {phase: Running}
  - apiVersion: db.example.com/v1
    kind: Cluster
    metadata: {name: db, namespace: shop, uid: o1}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: db
      namespace: shop
      uid: s1
      ownerReferences: [{apiVersion: db.example.com/v1, kind: Cluster, name: db, uid: o1, controller: true}]
    spec:
      selector: {matchLabels: {app: db}}
      template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: "db:1"}]}}
      volumeClaimTemplates:
        - metadata: {name: data}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 5Gi}}, storageClassName: gp3}
          status: {phase: Pending}
