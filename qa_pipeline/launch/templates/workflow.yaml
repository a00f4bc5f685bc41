# Gates every release that a pull request changes, under the rules of the base branch.
#
# Set the repository variable QA_PIPELINE_REQUIREMENT to what pip should install, such as
#   qa-pipeline[local] @ git+https://<your copy of qa-pipeline>@<commit>
# A pull request can edit this file too, so protect it with CODEOWNERS.
name: qa-pipeline

on: pull_request

permissions:
  contents: read

env:
  # The folder that holds gate.yaml.
  QA_PIPELINE_WORKSPACE: ${{ github.workspace }}

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The base branch, and the commit of a promoted Python function.
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install qa-pipeline
        env:
          REQUIREMENT: ${{ vars.QA_PIPELINE_REQUIREMENT }}
        run: pip install "${REQUIREMENT:?set the repository variable QA_PIPELINE_REQUIREMENT}"
      - name: Restore stored replies
        uses: actions/cache/restore@v4
        with:
          path: |
            ${{ env.QA_PIPELINE_WORKSPACE }}/.qa-pipeline/replies
            ${{ env.QA_PIPELINE_WORKSPACE }}/.qa-pipeline/latency
            ${{ env.QA_PIPELINE_WORKSPACE }}/.qa-pipeline/downloads
          key: qa-pipeline-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: qa-pipeline-
      - name: Gate
        env:
          # One line for each variable that a release names in api_key_env.
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: qa-pipeline ci --base "origin/$GITHUB_BASE_REF" --output-dir "$RUNNER_TEMP/gate"
      - name: Save stored replies
        if: always() # Replies are paid for, whatever the verdict.
        uses: actions/cache/save@v4
        with:
          path: |
            ${{ env.QA_PIPELINE_WORKSPACE }}/.qa-pipeline/replies
            ${{ env.QA_PIPELINE_WORKSPACE }}/.qa-pipeline/latency
            ${{ env.QA_PIPELINE_WORKSPACE }}/.qa-pipeline/downloads
          key: qa-pipeline-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Publish the summary
        if: always()
        run: |
          if [ -f "$RUNNER_TEMP/gate/summary.md" ]; then
            cat "$RUNNER_TEMP/gate/summary.md" >> "$GITHUB_STEP_SUMMARY"
          fi
      - name: Publish the reports and the decision bundle
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: qa-pipeline-gate
          path: ${{ runner.temp }}/gate
          if-no-files-found: ignore
