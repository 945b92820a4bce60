"""The default method: two extensions of the protocol, each good where the other fails. Start at `driver`.

- few communities, even weak ones: `regularised`, `spectrum`, `few`, `polish`
- many communities: `many`, with `cells`, `levels`, `leiden`, `scale`, `merging` and `moving`
- whether either found anything: `evidence`
"""
