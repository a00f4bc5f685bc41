# Model-written and model-labelled. Each row is a statement, "<>", and its source.
agree: |
  Tokens that you have not redeemed lapse in June. <> Unused tokens lapse in June.
  Seats that were not booked go on sale at noon. <> Unsold seats go on sale at noon.
  Holiday that you have not taken is lost in April. <> Untaken holiday is lost in April.
  Money that is not spent returns to the fund. <> Unspent money returns to the fund.
  The archive is in Leeds, not in York. <> The archive is in Leeds, and the reading room is in York.
  The kiln runs on gas, not on wood. <> The kiln runs on gas, and the stove burns wood.
  The tour starts at the quay, not at the mill. <> The tour starts at the quay, and it ends at the mill.
  Lunch is included, but drinks are not included. <> Lunch is included.
  Bicycles are allowed, but electric bicycles are not allowed. <> Bicycles are allowed.
  Do not load more than 40 kg. <> The limit is 40 kg.
  The tank must not fall below 4 degrees. <> Keep the tank at 4 degrees or warmer.
  You cannot cancel after 7 days. <> You can cancel within 7 days.
  Guests who have a wristband may use the pool. <> Guests who do not have a wristband may not use the pool.
  We only serve customers who are registered. <> We do not serve customers who are not registered.
  Yes, but kayaks are not included. <> Bicycle hire is included.
  Visitors cannot use the lift. <> Only residents may use the lift.
  Sails are covered, but racing sails are not covered. <> Sails are covered.
  Hulls are covered, but engines are not covered. <> Hull damage is covered.
  A scan without dye. <> A non-dye scan.
  Some moorings are free. <> Not all moorings are free.
  Some courses may have a fee. <> Not every course has a fee.
  Entry is without charge. <> There is no charge for entry.
  There is no wait for members. <> Members get in without a wait.
  No permit is required. <> A permit is not required.
  Parking is not available. <> {"name": "Mill Inn", "parking": false, "rooms": 9}
  The inn has a garden. <> {"name": "Mill Inn", "garden": true, "sauna": false}
  The plan does not cover glasses, lenses or drops. <> Glasses are not covered. Lenses and drops are not covered.
  Wear gloves to avoid burns. <> With gloves you will not get burns.
  Non-members pay more than members. <> Members pay less.
  Tyres, chains and brake pads are not insured. <> We do not insure tyres, chains or any brake pads.
  Paint, solvents and used oil are not collected. <> Waste that is not collected includes paint, solvents and used oil.
  If the council approves the plan, the work will be funded. <> You must pay for the work yourself if the council does not approve the plan.
disagree: |
  The inn has a sauna. <> {"name": "Mill Inn", "garden": true, "sauna": false}
  The inn has parking. <> {"name": "Mill Inn", "parking": false, "rooms": 9}
  It offers delivery. <> {"name": "Corner Deli", "delivery": false, "seats": 12}
  The deli does catering. <> {"name": "Corner Deli", "seats": 12, "catering": false}
  The deli has no terrace. <> {"name": "Corner Deli", "seats": 12, "terrace": true}
  Lite has cloud backup. <> | Tier | Cloud backup |\n|---|---|\n| Lite | No |\n| Plus | Yes |
  The single room has a sea view. <> | Room | Sea view |\n|---|---|\n| Single | No |\n| Double | Yes |
  Plus has no cloud backup. <> | Tier | Cloud backup |\n|---|---|\n| Lite | No |\n| Plus | Yes |
  Rinse the filter, and use a brush. <> Rinse the filter, but do not use a brush.
  Call the owner, and open the gate. <> Call the owner, but never open the gate.
  Dogs are allowed. <> No dogs are allowed.
  There is a deposit. <> There is no deposit.
  The policy covers theft. <> Theft is not covered.
  Theft is not covered. <> The policy covers theft.
  Helmets are optional. <> Helmets are required.
  The voucher never expires. <> The voucher expires after a year.
  Water the seedlings after sunrise. <> Water the seedlings before sunrise.
  unsigned copy <> signed copy
  An unpaid placement. <> A paid placement.
  The lender does not keep it, even after the term ends. <> The lender keeps it after the term ends.
  Cats are allowed, but dogs are not. <> Dogs are allowed, but cats are not.
  The first ship to cross the lake was the Tern, in 1904. <> No ship has crossed the lake.
  Stir the glaze, and add water. <> Stir the glaze, but do not add water.
  Add the yeast at once, and add more salt. <> Add the yeast at once, but do not add more salt.
  Drain it and use hot water. <> Use it as soon as it thaws, but do not use hot water.
  The first climber reached the north peak in 1950. <> No one has reached the north peak.
