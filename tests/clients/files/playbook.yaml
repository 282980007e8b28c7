- hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Roll out a Deployment
      kubernetes.core.k8s:
        wait: true
        wait_sleep: 1
        definition:
          apiVersion: apps/v1
          kind: Deployment
          metadata: {name: played, namespace: default}
          spec:
            selector: {matchLabels: {app: played}}
            template:
              metadata: {labels: {app: played}}
              spec: {containers: [{name: web, image: "web:1"}]}

    - name: Scale it
      kubernetes.core.k8s_scale:
        api_version: apps/v1
        kind: Deployment
        namespace: default
        name: played
        replicas: 3
        wait_sleep: 1
      register: scaled
      failed_when: scaled.result.status.readyReplicas != 3

    - name: Read its log
      kubernetes.core.k8s_log: {api_version: apps/v1, kind: Deployment, namespace: default, name: played}
      register: read
      failed_when: "'web:1' not in read.log"
