name: pgogate check
description: Fail a build whose profile-guided optimisation got worse, and show why on the pull request. Needs no token.

inputs:
  goldens:
    description: Golden files, or folders to search for them, one a line.
    default: .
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

runs:
  using: composite
  steps:
    # Setting Go up changes it for the job's later steps, so that is left for runners without one.
    - id: go
      shell: bash
      run: command -v go >/dev/null || echo missing=true >>"$GITHUB_OUTPUT"
    - if: steps.go.outputs.missing
      uses: actions/setup-go@v6
      with:
        go-version: stable
        cache: false

    - id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        GOLDENS: ${{ inputs.goldens }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: bash "$GITHUB_ACTION_PATH/check.sh"

    - id: upload
      if: ${{ !cancelled() && inputs.artifact != '' && steps.check.outputs.folder != '' }}
      uses: actions/upload-artifact@v4
      continue-on-error: true
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.check.outputs.folder }}
        include-hidden-files: true
