apiVersion: v1
kind: Namespace
metadata: {name: database-system}
---
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: operator, namespace: database-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: database-operator}
rules:
  - {apiGroups: [example.com], resources: [databases], verbs: [get, list, watch, patch]}
  - {apiGroups: [example.com], resources: [databases/status], verbs: [patch]}
  - {apiGroups: [apps], resources: [deployments], verbs: [list, watch, create, patch]}
  - {apiGroups: [""], resources: [secrets], verbs: [list, watch, create]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, create, update, patch, delete]}
  - {apiGroups: [""], resources: [services], verbs: [create, patch, delete]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: database-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: database-operator}
subjects:
  - {kind: ServiceAccount, name: operator, namespace: database-system}
