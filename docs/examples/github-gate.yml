# Copy this to .github/workflows/ in a project whose requirements.txt installs Handspan.
name: Agents

on: pull_request

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt
      - name: Gate the agents
        run: >-
          handspan gate --repeat 5 --baseline baseline.json
          --markdown "$GITHUB_STEP_SUMMARY" --junit gate/junit.xml --html gate/replays
          -- pytest tests/agents
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      # A replay holds whole prompts: whoever can read the repository's artifacts can read them.
      - uses: actions/upload-artifact@v5
        if: failure()
        with:
          name: gate
          path: gate
          retention-days: 7
