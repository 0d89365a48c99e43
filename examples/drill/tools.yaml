- name: find_order
  description: 'Look up an order: its items, its total and whether it is paid.'
  parameters:
    type: object
    properties:
      order_id: {type: string, description: Such as A-1000}
    required: [order_id]
- name: refund
  description: Refund money for an order. The amount is a whole number, not text.
  parameters:
    type: object
    properties:
      order_id: {type: string}
      amount: {type: integer, minimum: 1}
      currency:
        type: string
        enum: [KZT, USD, EUR]
      request_id: {type: string, description: Keep it the same when you retry}
    required: [order_id, amount, currency]
- name: change_address
  description: Change where an order is delivered.
  parameters:
    type: object
    properties:
      order_id: {type: string}
      to:
        type: object
        properties:
          street: {type: string}
          city: {type: string}
          zip: {type: string}
        required: [street, city]
    required: [order_id, to]
- name: read_file
  description: Read a file in the working folder.
  parameters:
    type: object
    properties:
      path: {type: string}
    required: [path]
- name: delete_account
  description: Delete an account for good.
  parameters:
    type: object
    properties:
      account_id: {type: string}
    required: [account_id]
