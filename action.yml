name: promptflight
description: Finds what breaks the prompt cache, and shows what a pull request does to the size and cost of prompts.
branding:
  icon: dollar-sign
  color: blue

inputs:
  working-directory:
    description: The folder to check.
    default: .
  args:
    description: More options for `promptflight check`, separated by spaces.
    default: ""
  against:
    description: The revision to compare prompts with. If it is empty, the summary lists every prompt.
    default: ${{ github.event.pull_request.base.sha }}
  max-growth:
    description: Fail if a prompt grew by more than this, such as `500` (tokens) or `10%`.
    default: ""
  sarif-file:
    description: Also write the findings to this file as SARIF. It is relative to the working directory.
    default: ""

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false

    - id: install
      name: Install promptflight
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        home="$RUNNER_TEMP/promptflight"
        "$PYTHON" -I -m venv "$home"
        if [ "$RUNNER_OS" = Windows ]; then bin="$home/Scripts"; else bin="$home/bin"; fi
        "$bin/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH"
        echo "command=$bin/promptflight" >> "$GITHUB_OUTPUT"

    - id: check
      name: Check the prompts
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PROMPTFLIGHT: ${{ steps.install.outputs.command }}
        ARGS: ${{ inputs.args }}
        SARIF_FILE: ${{ inputs.sarif-file }}
        PYTHONUTF8: "1"
      run: |
        read -r -a command <<< "check ${ARGS//$'\n'/ }"
        command+=(--also-write "markdown=$RUNNER_TEMP/promptflight.md")
        if [ -n "$SARIF_FILE" ]; then command+=(--also-write "sarif=$SARIF_FILE"); fi
        status=0
        "$PROMPTFLIGHT" "${command[@]}" --output-format github || status=$?
        if [ "$status" -le 1 ]; then cat "$RUNNER_TEMP/promptflight.md" >> "$GITHUB_STEP_SUMMARY"; fi
        exit "$status"

    - id: list
      name: Report sizes and costs
      if: ${{ !cancelled() && steps.install.outcome == 'success' }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PROMPTFLIGHT: ${{ steps.install.outputs.command }}
        AGAINST: ${{ inputs.against }}
        MAX_GROWTH: ${{ inputs.max-growth }}
        PYTHONUTF8: "1"
      run: |
        command=(list --output-format markdown)
        if [ -n "$AGAINST" ]; then
          if ! git rev-parse --quiet --verify --end-of-options "$AGAINST^{commit}" > /dev/null; then
            git fetch --quiet --no-tags --depth=1 --end-of-options origin "$AGAINST"
            AGAINST=$(git rev-parse FETCH_HEAD)
          fi
          # shellcheck disable=SC2016
          git submodule --quiet foreach '
            was=$(git -C "$toplevel" rev-parse --quiet --verify "$AGAINST:$sm_path") || exit 0
            git cat-file -e "$was" 2> /dev/null || git fetch --quiet --no-tags --depth=1 origin "$was" || true'
          command+=("--against=$AGAINST")
          if [ -n "$MAX_GROWTH" ]; then command+=("--max-growth=$MAX_GROWTH"); fi
        fi
        status=0
        "$PROMPTFLIGHT" "${command[@]}" >> "$GITHUB_STEP_SUMMARY" || status=$?
        if [ "$status" -eq 1 ]; then echo "::error title=promptflight::A prompt grew past max-growth, or could not be read. The job summary names it."; fi
        exit "$status"
