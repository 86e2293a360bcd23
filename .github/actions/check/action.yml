name: pgogate check
description: Fail a build whose profile-guided optimisation got worse, and show why on the pull request. Needs no token.

inputs:
  goldens:
    description: Golden files, or folders to search for them, one a line.
    default: .
  command:
    description: The workload to trace, as a line for bash, such as `build/app bench.txt`. A golden that was made with a command needs it.
    default: ""
  arguments:
    description: Further arguments for `pgogate check`, one a line, such as --binary=build/server.
    default: ""
  working-directory:
    description: The folder that the paths are relative to.
    default: .
  artifact:
    description: The name of the artifact that gets the reports; empty for none. Each job of a matrix needs its own.
    default: pgogate

outputs:
  verdict:
    description: pass, regression or error.
    value: ${{ steps.check.outputs.verdict }}
  report:
    description: The path of the HTML report.
    value: ${{ steps.check.outputs.report }}
  folder:
    description: The folder with report.html, report.md, report.json, junit.xml and, under goldens/, each golden as an update would leave it.
    value: ${{ steps.check.outputs.folder }}
  artifact-url:
    description: The address of the artifact.
    value: ${{ steps.upload.outputs.artifact-url }}

# An organisation may demand that every action is pinned to a commit, and that covers those used here.
runs:
  using: composite
  steps:
    - id: plan
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/build.sh" plan
    - id: cache
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        key: ${{ steps.plan.outputs.key }}
        path: ${{ steps.plan.outputs.folder }}

    - if: ${{ steps.cache.outputs.cache-hit != 'true' && steps.plan.outputs.needs-go }}
      uses: actions/setup-go@924ae3a1cded613372ab5595356fb5720e22ba16 # v6.5.0
      with:
        go-version: stable
        cache: false
    - if: ${{ steps.cache.outputs.cache-hit != 'true' }}
      shell: bash
      env:
        OLD_GO: ${{ steps.plan.outputs.needs-go && steps.plan.outputs.own-go || '' }}
      run: |
        # The job's later steps get their own Go back.
        if [[ -n $OLD_GO ]]; then echo "$OLD_GO" >>"$GITHUB_PATH"; fi
        bash "$GITHUB_ACTION_PATH/build.sh" build
    # It is saved at once, since a job that fails saves nothing at its end.
    - if: ${{ steps.cache.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        key: ${{ steps.plan.outputs.key }}
        path: ${{ steps.plan.outputs.folder }}

    - id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        GOLDENS: ${{ inputs.goldens }}
        COMMAND: ${{ inputs.command }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: bash "$GITHUB_ACTION_PATH/check.sh"

    - id: upload
      if: ${{ !cancelled() && inputs.artifact != '' && steps.check.outputs.folder != '' }}
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      continue-on-error: true
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.check.outputs.folder }}
        include-hidden-files: true
