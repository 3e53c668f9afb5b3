# yaml-language-server: $schema=../../docs/blueprint.schema.json
#
# It has no steps, so a model chooses among the skills, and then judges the result. Run it inside any git clone, once
# a model is set: see docs/guides/choose-a-model.md.
id: release-notes
goal: Write short release notes for the latest work in this repository, for its users
skills:
  commits:
    description: Lists the subjects of the latest commits. Its input is {"count":10}
    command: [git, log, --no-merges, --format=%s, '--max-count=${{ input.count || 20 }}']
  files:
    description: Lists the files that the last commit changed. It takes no input
    command: [git, show, --stat, --format=]
  write:
    description: Writes release notes from the facts that are its input
    prompt: |
      Write release notes of at most five bullet points, from these facts alone:

      ${{ input }}
budget: { tokens: 50000, steps: 6 }
reflect: { by: model }
