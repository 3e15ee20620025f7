format:
  html:
    theme: cosmo
    toc: true
    keep-md: true
    html-math-method: mathml
  commonmark: default

website:
  search: true
  page-navigation: true
  navbar:
    background: primary
  sidebar:
    style: floating
