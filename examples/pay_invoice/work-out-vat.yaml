process: work-out-vat
title: Work out the VAT
parameters: {total: {type: string}}
outputs: {amount: "${vat}"}
nodes:
  - {id: vat, set: {vat: "${round(decimal(total) * decimal('0.21'), 2)}"}}
