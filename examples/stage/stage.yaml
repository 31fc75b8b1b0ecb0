types:
  - segment: E1MARAM
    message_types: [MATMAS]
    attributes: {material: MATNR, product_group: MATKL, weight: BRGEW}
    canonical: product
    key: [material]
  - segment: E1MAKTM
    message_types: [MATMAS]
    attributes: {material: E1MARAM.MATNR, language: SPRAS_ISO, text: MAKTX}
    canonical: product_text
    key: [material, language]

targets:
  products: {table: product, types: [product]}
  texts: {table: product_text, types: [product_text]}
