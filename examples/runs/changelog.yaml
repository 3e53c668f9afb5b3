# yaml-language-server: $schema=../../docs/blueprint.schema.json
#
# Run it inside any git clone; it needs no model. The first run lists the last 20 commits and remembers where it
# stopped. Each later run lists all that is new since. Give each repository an agent of its own, with --agent.
id: changelog
goal: List what changed since the last changelog
skills:
  head:
    command: [git, rev-parse, HEAD]
  commits:
    command: [git, log, --no-merges, --ignore-missing, '--format=- %s (%an, %h)', '${{ input }}']
    allowOptions: true
steps:
  - id: head
    skill: head
  - id: changes
    skill: commits
    # Each item is one argument.
    input: ['${{ steps.head.output }}', '${{ memory.since || --max-count=20 }}']
    retries: 2
remember:
  since: ^${{ steps.head.output }}
