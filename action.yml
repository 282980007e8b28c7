name: Set up Muster
description: Install Muster, and start a simulated Kubernetes cluster for the rest of the job.

inputs:
  flags:
    description: More flags for `muster up`, such as `--nodes 5 --speed 60`. They are split at white space, and quotes are not read.
    default: ""
  start:
    description: With `false`, only install Muster.
    default: "true"
  release:
    description: The URL or the folder that holds a release's files. By default, the release of this action's own version.
    default: ""

outputs:
  kubeconfig:
    description: The path of the cluster's kubeconfig. KUBECONFIG is set to it too.
    value: ${{ steps.setup.outputs.kubeconfig }}
  log:
    description: The path of the cluster's log.
    value: ${{ steps.setup.outputs.log }}
  pid:
    description: The cluster's process, for a job that stops it early.
    value: ${{ steps.setup.outputs.pid }}

runs:
  using: composite
  steps:
    - id: setup
      shell: bash
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        INPUT_FLAGS: ${{ inputs.flags }}
        INPUT_RELEASE: ${{ inputs.release }}
        INPUT_START: ${{ inputs.start }}
      run: '"$GITHUB_ACTION_PATH/deploy/github/setup"'
