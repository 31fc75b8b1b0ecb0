types:
  - {segment: E1MARAM, attributes: {material: MATNR, product_group: MATKL, weight: BRGEW}, canonical: product, key: [material]}
targets:
  products: {table: product}
