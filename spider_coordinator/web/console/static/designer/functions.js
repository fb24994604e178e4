// The functions of expressions, for completion. A test compares them with those that the coordinator has.

const BY_TOPIC = {
  "Function for money": "decimal",
  "Function for numbers": "abs round floor ceil int float sum average format_number parse_number",
  "Function for lists":
    "len bool any all list reversed range enumerate zip unique flatten chunks group_by sorted min max",
  "Function for objects": "get keys values items dict to_json from_json",
  "Function for text": "str format compare_text",
  "Function for dates":
    "now today date date_only parse_date format_date date_add date_diff weekday date_parts start_of_month " +
    "end_of_month to_zone is_business_day add_business_days business_days_between",
};

/** Those whose names begin so, each with its opening bracket and what it is for. @param {string} begun */
export const functionsFor = (begun) =>
  Object.entries(BY_TOPIC).flatMap(([topic, names]) =>
    names
      .split(" ")
      .filter((name) => begun && name.startsWith(begun.toLowerCase()))
      .map((name) => [`${name}(`, topic]),
  );
