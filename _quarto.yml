format:
  html:
    theme: cosmo
    toc: true
    html-math-method: mathml
    code-overflow: wrap
    grid:
      body-width: 1000px
    include-in-header:
      text: "<style>pre code { font-size: 0.8rem }</style>"

website:
  search: true
  page-navigation: true
  navbar:
    background: primary
  sidebar:
    style: floating
