types:
  # Three segments make up an order.
  - segment: E1EDK01
    attributes: {number: BELNR, currency: CURCY}
    canonical: order
    key: [number]
  - segment: E1EDK03(IDDAT=012)
    attributes: {number: E1EDK01.BELNR, ordered_on: DATUM}
    canonical: order
    key: [number]
  - segment: E1EDKA1(PARVW=AG)
    attributes: {number: E1EDK01.BELNR, customer: PARTN}
    canonical: order
    key: [number]

  # The sender leaves blank fields out, so a partner is replaced rather than merged.
  - segment: E1EDKA1
    attributes: {order_number: E1EDK01.BELNR, role: PARVW, partner: PARTN, name: NAME1, city: ORT01}
    canonical: partner
    key: [order_number, role]
    update: replace

  # Orders mark a deleted line in ACTION, where master data has MSGFN.
  - segment: E1EDP01
    attributes:
      order_number: E1EDK01.BELNR
      position: POSEX
      ship_to: E1EDKA1(PARVW=WE).PARTN
      quantity: MENGE
      net_value: NETWR
    canonical: line
    key: [order_number, position]
    deleted_by: ACTION
  - segment: E1EDP20
    attributes: {order_number: E1EDK01.BELNR, position: E1EDP01.POSEX, due_on: EDATU}
    canonical: line
    key: [order_number, position]
  - segment: E1EDP19(QUALF=002)
    attributes: {order_number: E1EDK01.BELNR, position: E1EDP01.POSEX, material: IDTNR}
    canonical: line
    key: [order_number, position]

targets:
  orders: {table: sales_order, types: [order]}
  partners: {table: order_partner, types: [partner]}
  lines: {table: order_line, types: [line]}

pools:
  main: {compose: on_load, publish: on_compose}
