types:
  - segment: E1MARAM
    message_types: [MATMAS]
    attributes: {material: MATNR}
    canonical: product
    key: [material]
