# The rule that is most often forgotten. Leaving this file out of the setup plants the bug for `permissions`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: database-operator-events}
rules:
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: database-operator-events}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: database-operator-events}
subjects:
  - {kind: ServiceAccount, name: operator, namespace: database-system}
