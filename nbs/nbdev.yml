project:
  output-dir: _docs

website:
  title: "reprl_nb"
  site-url: "/"
  description: "Reinforcement learning with policy representations: RepRL and GOPE"
  repo-branch: main
  repo-url: ""

format-links:
  - html
  - format: commonmark
    text: Markdown
